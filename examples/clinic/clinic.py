"""Front desk of a small veterinary clinic."""

import copy
import re
from datetime import date

SPECIES = ("dog", "cat", "rabbit", "bird")
SLOTS = ("09:00", "10:00", "11:00", "13:00", "14:00", "15:00", "16:00")
PRICES = {"checkup": 55.0, "vaccination": 40.0, "dental": 180.0, "surgery": 450.0}


def _find(table: dict, key: str, kind: str) -> dict:
    if key not in table:
        raise ValueError(f"No such {kind}: {key}")
    return table[key]


def _next_id(table: dict, prefix: str) -> str:
    return f"{prefix}{max((int(key[1:]) for key in table), default=0) + 1:03d}"


class Clinic:
    """Keeps track of owners, their pets, appointments and invoices."""

    def __init__(self) -> None:
        self.today = date.today().isoformat()
        self.owners: dict[str, dict] = {}
        self.pets: dict[str, dict] = {}
        self.vets: dict[str, dict] = {}
        self.appointments: dict[str, dict] = {}
        self.invoices: dict[str, dict] = {}

    def load(self, data: dict) -> None:
        """Replace the clinic's records with those in data."""
        data = copy.deepcopy(data)
        self.today = data["today"]
        self.owners = data["owners"]
        self.pets = data["pets"]
        self.vets = data["vets"]
        self.appointments = data["appointments"]
        self.invoices = data["invoices"]

    def find_owner(self, email: str) -> dict:
        """Look up an owner by email address."""
        for owner in self.owners.values():
            if owner["email"] == email.strip().lower():
                return dict(owner)
        raise ValueError(f"No owner with email {email}")

    def list_pets(self, owner_id: str) -> list[dict]:
        """List the pets registered to an owner."""
        _find(self.owners, owner_id, "owner")
        return [dict(pet) for pet in self.pets.values() if pet["owner_id"] == owner_id]

    def list_vets(self, species: str | None = None) -> list[dict]:
        """List the vets, optionally only those who treat a given species."""
        vets = [v for v in self.vets.values() if species is None or species in v["species"]]
        return copy.deepcopy(vets)

    def get_free_slots(self, vet_id: str, day: str) -> list[str]:
        """Return the times at which a vet is free on a future day (YYYY-MM-DD)."""
        _find(self.vets, vet_id, "vet")
        parsed = date.fromisoformat(day)
        if parsed.isoformat() != day:
            raise ValueError("Dates must be written as YYYY-MM-DD")
        if day <= self.today:
            raise ValueError(f"The day must be after today, {self.today}")
        if parsed.weekday() >= 5:
            return []
        taken = {
            a["time"]
            for a in self.appointments.values()
            if (a["vet_id"], a["day"], a["status"]) == (vet_id, day, "scheduled")
        }
        return [slot for slot in SLOTS if slot not in taken]

    def list_appointments(self, pet_id: str) -> list[dict]:
        """List a pet's past and upcoming appointments."""
        _find(self.pets, pet_id, "pet")
        return [dict(a) for a in self.appointments.values() if a["pet_id"] == pet_id]

    def list_invoices(self, owner_id: str) -> list[dict]:
        """List an owner's invoices, paid and unpaid."""
        _find(self.owners, owner_id, "owner")
        return [dict(i) for i in self.invoices.values() if i["owner_id"] == owner_id]

    def update_phone(self, owner_id: str, phone: str) -> dict:
        """Change an owner's phone number, written like 202-555-0100."""
        owner = _find(self.owners, owner_id, "owner")
        if not re.fullmatch(r"\d{3}-\d{3}-\d{4}", phone):
            raise ValueError("Phone numbers must look like 202-555-0100")
        owner["phone"] = phone
        return dict(owner)

    def register_pet(self, owner_id: str, name: str, species: str) -> dict:
        """Register a new dog, cat, rabbit or bird to an existing owner."""
        name = name.strip()
        if not name:
            raise ValueError("The pet needs a name")
        if species not in SPECIES:
            raise ValueError(f"Species must be one of: {', '.join(SPECIES)}")
        if any(pet["name"].lower() == name.lower() for pet in self.list_pets(owner_id)):
            raise ValueError(f"This owner already has a pet called {name}")
        pet_id = _next_id(self.pets, "P")
        self.pets[pet_id] = {"id": pet_id, "owner_id": owner_id, "name": name, "species": species}
        return dict(self.pets[pet_id])

    def book_appointment(self, pet_id: str, vet_id: str, day: str, time: str, service: str) -> dict:
        """Book a visit with a vet who treats the pet's species.

        Args:
            pet_id: The pet to be seen.
            vet_id: The vet who will see it.
            day: A future weekday, as YYYY-MM-DD.
            time: One of the vet's free slots, as HH:MM.
            service: One of checkup, vaccination, dental or surgery.
        """
        pet = _find(self.pets, pet_id, "pet")
        vet = _find(self.vets, vet_id, "vet")
        if service not in PRICES:
            raise ValueError(f"Service must be one of: {', '.join(PRICES)}")
        if pet["species"] not in vet["species"]:
            raise ValueError(f"{vet['name']} does not treat {pet['species']}s")
        if time not in self.get_free_slots(vet_id, day):
            raise ValueError(f"{vet['name']} is not available on {day} at {time}")
        for other in self.list_appointments(pet_id):
            if (other["day"], other["time"], other["status"]) == (day, time, "scheduled"):
                raise ValueError(f"{pet['name']} already has an appointment at that time")
        appointment_id = _next_id(self.appointments, "A")
        self.appointments[appointment_id] = {
            "id": appointment_id,
            "pet_id": pet_id,
            "vet_id": vet_id,
            "day": day,
            "time": time,
            "service": service,
            "status": "scheduled",
        }
        return dict(self.appointments[appointment_id])

    def cancel_appointment(self, appointment_id: str) -> dict:
        """Cancel a scheduled appointment. Same-day cancellations are not accepted."""
        appointment = _find(self.appointments, appointment_id, "appointment")
        if appointment["status"] != "scheduled":
            raise ValueError(f"The appointment is already {appointment['status']}")
        if appointment["day"] <= self.today:
            raise ValueError("It is too late to cancel this appointment")
        appointment["status"] = "cancelled"
        return dict(appointment)

    def pay_invoice(self, invoice_id: str, method: str) -> dict:
        """Pay an invoice in full by card, cash or transfer."""
        invoice = _find(self.invoices, invoice_id, "invoice")
        if invoice["status"] == "paid":
            raise ValueError("The invoice is already paid")
        if method not in ("card", "cash", "transfer"):
            raise ValueError("Payment method must be card, cash or transfer")
        invoice.update(status="paid", method=method)
        return dict(invoice)
