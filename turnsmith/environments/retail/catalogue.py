"""The goods, names and places that generated shop data is drawn from."""

# Product name: (typical price, "option: value/value; option: value/value").
PRODUCTS = {
    "Bath Towel": (24, "color: white/sand/teal; material: cotton/bamboo; size: standard/oversized"),
    "Bike Helmet": (68, "size: S/M/L; color: black/white/yellow"),
    "Blender": (115, "power: 600W/900W/1200W; jar: glass/plastic; color: black/silver"),
    "Bookshelf": (170, "shelves: 3/4/5; finish: oak/walnut/white"),
    "Camping Tent": (230, "capacity: 2 person/4 person/6 person; color: green/orange/gray"),
    "Carry-On Suitcase": (185, "shell: hard/soft; color: navy/black/olive; wheels: 2/4"),
    "Cast Iron Skillet": (
        42,
        "diameter: 8 inch/10 inch/12 inch; finish: seasoned/enameled; lid: with/without",
    ),
    "Chef's Knife": (78, "blade: 6 inch/8 inch/10 inch; handle: wood/steel/resin"),
    "Coffee Grinder": (92, "burr: steel/ceramic; drive: manual/electric; color: black/white"),
    "Computer Monitor": (290, "screen: 24 inch/27 inch/32 inch; resolution: 1080p/1440p/4K"),
    "Cordless Drill": (125, "voltage: 12V/18V/20V; batteries: 1/2; case: soft/hard"),
    "Cutting Board": (32, "material: maple/bamboo/plastic; size: small/medium/large"),
    "Daypack": (64, "volume: 18L/24L/30L; color: black/rust/forest green"),
    "Duvet Cover": (88, "size: twin/queen/king; fabric: cotton/linen; color: white/slate"),
    "Floor Lamp": (105, "finish: brass/black/nickel; shade: linen/glass; dimmer: with/without"),
    "Fountain Pen": (46, "nib: fine/medium/broad; color: black/burgundy/clear"),
    "Headphones": (160, "fit: over-ear/on-ear; connection: wired/wireless; color: black/silver"),
    "Hiking Shoes": (120, "size: 7/8/9/10/11; color: brown/gray; width: regular/wide"),
    "Humidifier": (58, "tank: 2L/4L/6L; mist: cool/warm; color: white/black"),
    "Keyboard": (110, "layout: full size/tenkeyless/compact; switch: linear/tactile/clicky"),
    "Picnic Cooler": (74, "capacity: 20 quart/35 quart/50 quart; color: white/blue/red"),
    "Portable Speaker": (85, "color: black/blue/coral; battery life: 10 hours/20 hours/30 hours"),
    "Power Bank": (
        39,
        "capacity: 5000mAh/10000mAh/20000mAh; port: USB-A/USB-C; color: black/white",
    ),
    "Rain Jacket": (135, "size: S/M/L/XL; color: yellow/navy/black"),
    "Rice Cooker": (72, "capacity: 3 cups/6 cups/10 cups; pot: nonstick/steel; color: white/black"),
    "Sleeping Bag": (145, "rating: 15F/30F/45F; fill: down/synthetic; length: regular/long"),
    "Standing Desk": (440, "width: 48 inch/60 inch/72 inch; top: oak/white; lift: crank/motor"),
    "Travel Mug": (26, "capacity: 12 oz/16 oz/20 oz; color: steel/black/sage"),
    "Umbrella": (29, "style: folding/stick; color: black/red/plaid; opening: manual/automatic"),
    "Wool Sweater": (95, "size: S/M/L/XL; color: oatmeal/charcoal/navy; neck: crew/turtleneck"),
}

# (city, state, zip codes)
CITIES = (
    ("Albuquerque", "NM", ("87102", "87106", "87110")),
    ("Atlanta", "GA", ("30305", "30308", "30312")),
    ("Austin", "TX", ("78702", "78704", "78745")),
    ("Baltimore", "MD", ("21201", "21211", "21224")),
    ("Boise", "ID", ("83702", "83704", "83706")),
    ("Boston", "MA", ("02114", "02116", "02118")),
    ("Chicago", "IL", ("60614", "60622", "60640")),
    ("Denver", "CO", ("80203", "80206", "80211")),
    ("Kansas City", "MO", ("64108", "64111", "64113")),
    ("Madison", "WI", ("53703", "53704", "53711")),
    ("Minneapolis", "MN", ("55403", "55406", "55408")),
    ("Nashville", "TN", ("37203", "37206", "37212")),
    ("Oakland", "CA", ("94607", "94610", "94611")),
    ("Pittsburgh", "PA", ("15206", "15213", "15217")),
    ("Portland", "OR", ("97202", "97209", "97214")),
    ("Raleigh", "NC", ("27601", "27605", "27609")),
    ("Richmond", "VA", ("23219", "23220", "23225")),
    ("San Diego", "CA", ("92101", "92103", "92116")),
    ("Seattle", "WA", ("98103", "98107", "98122")),
    ("Tampa", "FL", ("33602", "33606", "33611")),
)

FIRST_NAMES = (
    "Aaron", "Adaeze", "Alice", "Amir", "Ana", "Andre", "Beatriz", "Ben", "Camila", "Carlos",
    "Chloe", "Dana", "Darius", "Deepa", "Elena", "Emeka", "Farah", "Felix", "Grace", "Hana",
    "Hassan", "Imani", "Ingrid", "Jamal", "Jin", "Julia", "Kenji", "Laila", "Leo", "Marcus",
    "Maya", "Nadia", "Nikhil", "Oscar", "Priya", "Rosa", "Samuel", "Tessa", "Victor", "Wen",
)  # fmt: skip

LAST_NAMES = (
    "Abbott", "Alvarez", "Baker", "Banerjee", "Bennett", "Campbell", "Castillo", "Cho", "Cohen",
    "Dang", "Diallo", "Dubois", "Eriksen", "Fischer", "Flores", "Foster", "Greene", "Haddad",
    "Hayes", "Huang", "Iyer", "Jensen", "Kaplan", "Kowalski", "Larsen", "Mensah", "Morales",
    "Murphy", "Nakamura", "Novak", "Okafor", "Park", "Petrov", "Quinn", "Rahman", "Reyes",
    "Romano", "Sullivan", "Tran", "Walsh",
)  # fmt: skip

STREETS = (
    "Alder Street", "Birchwood Avenue", "Canal Street", "Chapel Road", "Clover Lane",
    "Foundry Street", "Garden Terrace", "Harbor Drive", "Juniper Court", "Linden Avenue",
    "Meadow Lane", "Mill Road", "Orchard Way", "Prospect Avenue", "Quarry Road", "Ridge Drive",
    "Station Street", "Union Avenue",
)  # fmt: skip
