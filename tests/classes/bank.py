import os
import time


class Bank:
    """A small bank."""

    def __init__(self):
        owners = ["Ada Moss", "Ben Okoro", "Cleo Park", "Dev Rao"]
        self.accounts = {
            f"a{i}": {"owner": owner, "balance": 100 * i + 37, "frozen": False}
            for i, owner in enumerate(owners, 1)
        }

    def get_account(self, account_id: str):
        """Get an account's owner and balance."""
        return {"account_id": account_id} | self.accounts[account_id]

    def list_accounts(self):
        """List the accounts."""
        return [{"account_id": key, "owner": a["owner"]} for key, a in self.accounts.items()]

    def transfer(self, source: str, target: str, amount: float):
        """Transfer money between two accounts."""
        if not 0 < amount <= self.accounts[source]["balance"]:
            raise ValueError("the balance does not cover that amount")
        self.accounts[source]["balance"] -= amount
        self.accounts[target]["balance"] += amount
        return {"source": source, "balance": self.accounts[source]["balance"]}

    def freeze_account(self, account_id: str):
        """Freeze an account."""
        self.accounts[account_id]["frozen"] = True
        return {"account_id": account_id, "frozen": True}


class OddBank(Bank):
    """With tools that misbehave, or that take any value."""

    def annotate(self, account_id: str, value: int | float | list[int] | None):
        """Attach a value to an account."""
        self.accounts[account_id]["value"] = value
        return {"value": value}

    def audit(self, how: str):
        """Audit the books."""
        if how == "hang":
            time.sleep(600)
        if how == "crash":
            os._exit(1)
        raise RuntimeError("the auditor is out")
