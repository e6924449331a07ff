class Branch:
    """Models a retail bank's self-service desk."""

    def __init__(self):
        rows = [
            ("Nora Vance", "checking", 1840.5),
            ("Nora Vance", "savings", 9200.0),
            ("Luis Prado", "checking", 310.25),
            ("Luis Prado", "savings", 1500.0),
            ("Mei Tan", "checking", 5075.0),
            ("Sam Idris", "checking", 42.0),
        ]
        self.accounts = {
            str(40017 + 113 * i): {"holder": h, "kind": k, "balance": b}
            for i, (h, k, b) in enumerate(rows)
        }
        checking = [n for n, a in self.accounts.items() if a["kind"] == "checking"]
        self.cards = [
            {"last4": c, "account": n, "frozen": c == "7730", "daily_limit": 500}
            for c, n in zip(["4821", "7730", "1956", "6004"], checking, strict=False)
        ]
        self.payees = {
            "City Water": "88001234",
            "Brightline Power": "88005678",
            "Oak Lettings": "88009012",
        }
        self.ledger = []

    def _account(self, number):
        if number not in self.accounts:
            raise ValueError(f"Account {number} does not exist.")
        return self.accounts[number]

    def _card(self, last4):
        for card in self.cards:
            if card["last4"] == last4:
                return card
        raise ValueError("Card not found.")

    def _debit(self, source, target, amount):
        account = self._account(source)
        if not amount > 0:
            raise ValueError("Amount must be positive.")
        if amount > account["balance"]:
            raise ValueError("Insufficient funds.")
        account["balance"] = round(account["balance"] - amount, 2)
        self.ledger.append({"source": source, "target": target, "amount": amount})

    def accounts_of(self, holder: str) -> list[dict]:
        """Returns the accounts held by the named customer."""
        return [
            {"number": n, "kind": a["kind"]}
            for n, a in self.accounts.items()
            if a["holder"] == holder
        ]

    def balance(self, account: str) -> float:
        """Returns the current balance of an account."""
        return self._account(account)["balance"]

    def transfer(self, source: str, target: str, amount: float) -> str:
        """Moves money from one account to another."""
        destination = self._account(target)
        if source == target:
            raise ValueError("Source and target must differ.")
        self._debit(source, target, amount)
        destination["balance"] = round(destination["balance"] + amount, 2)
        return f"Transferred ${amount:.2f} from {source} to {target}."

    def list_payees(self) -> list[str]:
        """Lists the names of the saved payees."""
        return sorted(self.payees)

    def add_payee(self, name: str, account_number: str) -> str:
        """Saves a payee with an eight-digit account number."""
        if name in self.payees:
            raise ValueError("Payee already exists.")
        if len(account_number) != 8 or not account_number.isdigit():
            raise ValueError("Account number must have eight digits.")
        self.payees[name] = account_number
        return f"{name} has been added."

    def pay_bill(self, source: str, payee: str, amount: float) -> float:
        """Pays a saved payee and returns the remaining balance."""
        if payee not in self.payees:
            raise ValueError("Unknown payee.")
        self._debit(source, self.payees[payee], amount)
        return self.balance(source)

    def list_cards(self, account: str) -> list[dict]:
        """Lists the cards linked to an account."""
        self._account(account)
        return [dict(c) for c in self.cards if c["account"] == account]

    def set_frozen(self, last4: str, frozen: bool) -> str:
        """Freezes or unfreezes a card."""
        self._card(last4)["frozen"] = frozen
        return f"Card ending {last4} is now {'frozen' if frozen else 'active'}."

    def set_daily_limit(self, last4: str, limit: int) -> int:
        """Sets an active card's daily limit, between 50 and 5000."""
        card = self._card(last4)
        if card["frozen"] or not 50 <= limit <= 5000:
            raise ValueError("Card is frozen or limit is out of range.")
        card["daily_limit"] = limit
        return limit
