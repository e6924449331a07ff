from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from enum import Enum, auto


class RoomType(Enum):
    SINGLE = "single"
    DOUBLE = "double"
    SUITE = "suite"


class Status(Enum):
    BOOKED = auto()
    CHECKED_IN = auto()
    CHECKED_OUT = auto()
    CANCELLED = auto()


@dataclass(frozen=True)
class Room:
    number: int
    type: RoomType
    rate: int


@dataclass
class Guest:
    id: int
    name: str
    email: str


@dataclass
class Reservation:
    id: int
    guest_id: int
    room_number: int
    arrival: date
    departure: date
    status: Status = Status.BOOKED


class BookingError(Exception):
    pass


class Hotel:
    def __init__(self) -> None:
        self.today = date(2026, 3, 10)
        self.rooms = [
            Room(f * 100 + n, t, 60 * n + 10 * f)
            for f in (1, 2, 3)
            for n, t in enumerate(RoomType, 1)
        ]
        self.guests = [
            Guest(i, n, n.split()[0].lower() + "@example.com")
            for i, n in enumerate(
                ["Ines Duarte", "Tom Hale", "Yuki Mori", "Omar Said", "Greta Lind"], 1
            )
        ]
        self.reservations = [
            Reservation(1, 2, 101, date(2026, 3, 8), date(2026, 3, 10), Status.CHECKED_IN),
            Reservation(2, 4, 202, date(2026, 3, 10), date(2026, 3, 13)),
            Reservation(3, 1, 303, date(2026, 3, 20), date(2026, 3, 22)),
            Reservation(4, 3, 102, date(2026, 4, 2), date(2026, 4, 6)),
        ]

    def _get(self, items, attr, value):
        for item in items:
            if getattr(item, attr) == value:
                return item
        raise LookupError(f"{attr} {value} not found")

    def _in_status(self, reservation_id, status):
        r = self._get(self.reservations, "id", reservation_id)
        if r.status is not status:
            raise BookingError(f"reservation is {r.status.name}")
        return r

    def _free(self, number, arrival, departure, ignore=None):
        if not self.today <= arrival < departure:
            raise ValueError("invalid date range")
        return not any(
            r is not ignore
            and r.room_number == number
            and r.status in (Status.BOOKED, Status.CHECKED_IN)
            and r.arrival < departure
            and arrival < r.departure
            for r in self.reservations
        )

    def find_guests(self, name: str) -> list[Guest]:
        """Find guests whose name contains the given text."""
        return [g for g in self.guests if name.lower() in g.name.lower()]

    def add_guest(self, name: str, email: str) -> Guest:
        """Create a guest profile."""
        if "@" not in email or any(g.email == email for g in self.guests):
            raise ValueError("email is invalid or already in use")
        self.guests.append(Guest(len(self.guests) + 1, name, email))
        return self.guests[-1]

    def available_rooms(
        self, arrival: date, departure: date, room_type: RoomType | None = None
    ) -> list[Room]:
        """Rooms that are free for the whole stay."""
        return [
            r
            for r in self.rooms
            if room_type in (None, r.type) and self._free(r.number, arrival, departure)
        ]

    def reservations_for(self, guest_id: int) -> list[Reservation]:
        """All of a guest's reservations."""
        self._get(self.guests, "id", guest_id)
        return [r for r in self.reservations if r.guest_id == guest_id]

    def reserve(
        self, guest_id: int, room_number: int, arrival: date, departure: date
    ) -> Reservation:
        """Reserve a room. Raises BookingError if it is taken."""
        self._get(self.guests, "id", guest_id)
        self._get(self.rooms, "number", room_number)
        if not self._free(room_number, arrival, departure):
            raise BookingError("room is taken")
        self.reservations.append(
            Reservation(len(self.reservations) + 1, guest_id, room_number, arrival, departure)
        )
        return self.reservations[-1]

    def change_dates(self, reservation_id: int, arrival: date, departure: date) -> Reservation:
        """Move a stay that has not begun, keeping the room."""
        r = self._in_status(reservation_id, Status.BOOKED)
        if not self._free(r.room_number, arrival, departure, r):
            raise BookingError("room is taken")
        r.arrival, r.departure = arrival, departure
        return r

    def cancel(self, reservation_id: int) -> None:
        """Cancel a reservation before check-in."""
        self._in_status(reservation_id, Status.BOOKED).status = Status.CANCELLED

    def check_in(self, reservation_id: int) -> Reservation:
        """Check in a guest who is due today."""
        r = self._in_status(reservation_id, Status.BOOKED)
        if r.arrival != self.today:
            raise BookingError("not due today")
        r.status = Status.CHECKED_IN
        return r

    def check_out(self, reservation_id: int) -> int:
        """Check out and return the bill."""
        r = self._in_status(reservation_id, Status.CHECKED_IN)
        r.status = Status.CHECKED_OUT
        return (r.departure - r.arrival).days * self._get(self.rooms, "number", r.room_number).rate
