class Warehouse:
    def __init__(self):
        self.products = {
            "BLT-10": "Hex bolt",
            "NUT-10": "Lock nut",
            "WSH-04": "Washer",
            "HNG-22": "Door hinge",
            "BRK-07": "Shelf bracket",
            "GLU-01": "Wood glue",
        }
        self.stock = {
            "north": {
                "BLT-10": {"on_hand": 400, "reserved": 0},
                "NUT-10": {"on_hand": 250, "reserved": 0},
                "HNG-22": {"on_hand": 12, "reserved": 0},
            },
            "south": {
                "BLT-10": {"on_hand": 60, "reserved": 0},
                "WSH-04": {"on_hand": 900, "reserved": 0},
                "BRK-07": {"on_hand": 35, "reserved": 0},
            },
        }
        self.customers = {"C1": "Alder Joinery", "C2": "Brook Hardware", "C3": "Cole Builders"}
        self.orders = {}
        self._seq = 1000

    def _order(self, order_id, *statuses):
        order = self.orders[order_id]
        if order["status"] not in statuses:
            raise RuntimeError("order is " + order["status"])
        return order

    def catalog(self):
        return dict(self.products)

    def list_customers(self):
        return [{"id": k, "name": v} for k, v in self.customers.items()]

    def stock_level(self, sku):
        if sku not in self.products:
            raise KeyError(sku)
        return {
            site: s[sku]["on_hand"] - s[sku]["reserved"]
            for site, s in self.stock.items()
            if sku in s
        }

    def receive(self, site, sku, qty: int):
        if sku not in self.products or qty <= 0:
            raise ValueError("bad sku or qty")
        slot = self.stock[site].setdefault(sku, {"on_hand": 0, "reserved": 0})
        slot["on_hand"] += qty
        return slot

    def create_draft(self, customer, site, lines=None):
        if customer not in self.customers or site not in self.stock:
            raise ValueError("unknown customer or site")
        lines = [{"sku": x["sku"], "qty": x["qty"]} for x in lines or []]
        if any(x["sku"] not in self.products or x["qty"] <= 0 for x in lines):
            raise ValueError("bad line")
        self._seq += 1
        order_id = f"SO-{self._seq}"
        self.orders[order_id] = {
            "customer": customer,
            "site": site,
            "status": "draft",
            "lines": lines,
        }
        return order_id

    def add_line(self, order_id, sku, qty):
        order = self._order(order_id, "draft")
        if sku not in self.products or qty <= 0:
            raise ValueError("bad sku or qty")
        order["lines"].append({"sku": sku, "qty": qty})
        return order

    def get_order(self, order_id):
        return self.orders[order_id]

    def submit(self, order_id):
        order = self._order(order_id, "draft")
        if not order["lines"]:
            raise ValueError("empty order")
        need = {}
        for line in order["lines"]:
            need[line["sku"]] = need.get(line["sku"], 0) + line["qty"]
        for sku, qty in need.items():
            if self.stock_level(sku).get(order["site"], 0) < qty:
                raise ValueError("not enough " + sku)
        for sku, qty in need.items():
            self.stock[order["site"]][sku]["reserved"] += qty
        order["status"] = "submitted"
        return order

    def ship(self, order_id, carrier="ups"):
        order = self._order(order_id, "submitted")
        if carrier not in ("ups", "dhl", "fedex"):
            raise ValueError("unknown carrier")
        for line in order["lines"]:
            slot = self.stock[order["site"]][line["sku"]]
            slot["on_hand"] -= line["qty"]
            slot["reserved"] -= line["qty"]
        order.update(status="shipped", carrier=carrier)
        return {"tracking": f"{carrier.upper()}-{order_id[3:]}"}

    def cancel(self, order_id):
        order = self._order(order_id, "draft", "submitted")
        if order["status"] == "submitted":
            for line in order["lines"]:
                self.stock[order["site"]][line["sku"]]["reserved"] -= line["qty"]
        order["status"] = "cancelled"
        return True
