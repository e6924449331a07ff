from datetime import date, timedelta


class Library:
    """A town lending library."""

    def __init__(self):
        self.today = "2026-01-15"
        books = [
            ("Emma", "Jane Austen"),
            ("Persuasion", "Jane Austen"),
            ("Dracula", "Bram Stoker"),
            ("Middlemarch", "George Eliot"),
            ("Kim", "Rudyard Kipling"),
            ("Moby-Dick", "Herman Melville"),
            ("Frankenstein", "Mary Shelley"),
            ("Ivanhoe", "Walter Scott"),
        ]
        self.books = {
            f"B{i}": {"title": t, "author": a, "copies": 1 + i % 2, "holds": []}
            for i, (t, a) in enumerate(books, 101)
        }
        names = ["Ada Moss", "Ben Okoro", "Cleo Park", "Dev Rao", "Elin Berg"]
        self.members = {
            f"M{i}": {"name": n, "fines": f}
            for i, (n, f) in enumerate(zip(names, [0, 2.5, 0, 12.0, 0], strict=False), 1)
        }
        self.loans = {
            f"L{i}": {"member_id": m, "book_id": b, "due": d, "renewals": 0, "returned": False}
            for i, (m, b, d) in enumerate(
                [
                    ("M1", "B102", "2026-01-22"),
                    ("M2", "B103", "2026-01-09"),
                    ("M3", "B106", "2026-01-28"),
                    ("M1", "B107", "2026-01-19"),
                ],
                1,
            )
        }

    def _available(self, book_id):
        return self.books[book_id]["copies"] - sum(
            x["book_id"] == book_id and not x["returned"] for x in self.loans.values()
        )

    def search_books(self, query: str):
        """Search the catalogue by title or author."""
        return {
            "results": [
                {"book_id": k, "title": b["title"], "author": b["author"]}
                for k, b in self.books.items()
                if query.lower() in f"{b['title']} {b['author']}".lower()
            ]
        }

    def get_book(self, book_id: str):
        """Get a book's details and availability."""
        if book_id not in self.books:
            return {"error": "book not found"}
        return {**self.books[book_id], "available": self._available(book_id)}

    def find_member(self, name: str):
        """Find a member by full name."""
        for k, m in self.members.items():
            if m["name"].lower() == name.lower():
                return {"member_id": k, **m}
        return {"error": "member not found"}

    def member_loans(self, member_id: str):
        """List a member's open loans."""
        if member_id not in self.members:
            return {"error": "member not found"}
        return {
            "loans": [
                {"loan_id": k, **x}
                for k, x in self.loans.items()
                if x["member_id"] == member_id and not x["returned"]
            ]
        }

    def checkout(self, member_id: str, book_id: str):
        """Lend a book for three weeks."""
        if member_id not in self.members or book_id not in self.books:
            return {"error": "unknown member or book"}
        if self.members[member_id]["fines"] > 10:
            return {"error": "fines must be paid first"}
        holds = self.books[book_id]["holds"]
        if self._available(book_id) <= (
            holds.index(member_id) if member_id in holds else len(holds)
        ):
            return {"error": "no copies available"}
        if member_id in holds:
            holds.remove(member_id)
        loan_id = f"L{len(self.loans) + 1}"
        due = str(date.fromisoformat(self.today) + timedelta(21))
        self.loans[loan_id] = {
            "member_id": member_id,
            "book_id": book_id,
            "due": due,
            "renewals": 0,
            "returned": False,
        }
        return {"loan_id": loan_id, "due": due}

    def return_book(self, loan_id: str):
        """Return a book and charge any late fine."""
        loan = self.loans.get(loan_id)
        if not loan or loan["returned"]:
            return {"error": "no such open loan"}
        fine = (
            max(0, (date.fromisoformat(self.today) - date.fromisoformat(loan["due"])).days) * 0.25
        )
        loan["returned"] = True
        self.members[loan["member_id"]]["fines"] += fine
        return {"ok": True, "fine": fine}

    def renew(self, loan_id: str):
        """Extend a loan by two weeks."""
        loan = self.loans.get(loan_id)
        if not loan or loan["returned"]:
            return {"error": "no such open loan"}
        if (
            loan["renewals"] >= 2
            or loan["due"] < self.today
            or self.books[loan["book_id"]]["holds"]
        ):
            return {"error": "loan cannot be renewed"}
        loan["renewals"] += 1
        loan["due"] = str(date.fromisoformat(loan["due"]) + timedelta(14))
        return {"due": loan["due"]}

    def place_hold(self, member_id: str, book_id: str):
        """Join the queue for a book that is out."""
        if member_id not in self.members or book_id not in self.books:
            return {"error": "unknown member or book"}
        holds = self.books[book_id]["holds"]
        if self._available(book_id) > len(holds):
            return {"error": "book is on the shelf"}
        if member_id in holds:
            return {"error": "already in the queue"}
        holds.append(member_id)
        return {"position": len(holds)}

    def pay_fine(self, member_id: str, amount: float):
        """Pay some or all of a member's fines."""
        member = self.members.get(member_id)
        if not member:
            return {"error": "member not found"}
        if not 0 < amount <= member["fines"]:
            return {"error": "invalid amount"}
        member["fines"] = round(member["fines"] - amount, 2)
        return {"remaining": member["fines"]}
