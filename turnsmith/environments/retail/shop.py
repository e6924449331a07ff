"""A shop's customer-service desk.

Tool names, parameters, error texts, behaviour and data layout match the retail domain of
tau2-bench (Sierra Research, MIT), so its database, tasks and recorded runs work here unchanged.
"""

from collections import Counter
from typing import Any, Literal, get_args

from turnsmith.environments.retail.arithmetic import evaluate
from turnsmith.environments.retail.data import generate

Record = dict[str, Any]
CancelReason = Literal["no longer needed", "ordered by mistake"]

_TABLES = ("products", "users", "orders")
_IDENTIFY = ["find_user_id_by_email", "find_user_id_by_name_zip"]
_WRITES = [
    "cancel_pending_order",
    "exchange_delivered_order_items",
    "modify_pending_order_address",
    "modify_pending_order_items",
    "modify_pending_order_payment",
    "modify_user_address",
    "return_delivered_order_items",
]
_OPTIONAL_ORDER_FIELDS = (
    "cancel_reason",
    "exchange_items",
    "exchange_new_items",
    "exchange_payment_method_id",
    "exchange_price_difference",
    "return_items",
    "return_payment_method_id",
)


class Retail:
    """Look up customers, products and orders, and change orders on a customer's behalf."""

    # The parts of the policy that no tool enforces.
    _rules = (
        {
            "check": "call_first",
            "first": _IDENTIFY,
            "before": ["get_user_details", "get_order_details", *_WRITES],
        },
        {"check": "own_records", "identify": _IDENTIFY, "field": "user_id"},
        {"check": "confirm", "tools": _WRITES},
    )

    def __init__(self) -> None:
        self.products: dict[str, Record] = {}
        self.users: dict[str, Record] = {}
        self.orders: dict[str, Record] = {}

    def _load(self, data: dict[str, Any] | None = None) -> None:
        """Adopt `data`, which tools then change in place, or generated data if there is none."""
        if data is None:
            data = generate()
        tables = data if isinstance(data, dict) else {}
        if missing := [name for name in _TABLES if not isinstance(tables.get(name), dict)]:
            raise ValueError(
                f"Retail data is missing {', '.join(missing)}: each must map ids to records"
            )
        self.products, self.users, self.orders = (data[name] for name in _TABLES)

    def find_user_id_by_email(self, email: str) -> str:
        """Find a customer's user id from their email address. Case does not matter.

        Args:
            email: The email address on the customer's account.
        """
        for user_id, user in self.users.items():
            if user["email"].lower() == email.lower():
                return user_id
        raise ValueError("User not found")

    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        """Find a customer's user id from their name and zip code.

        Use this when the customer has no email address to give, or theirs finds no account.

        Args:
            first_name: The customer's first name.
            last_name: The customer's last name.
            zip: The zip code of the customer's default address.
        """
        for user_id, user in self.users.items():
            if (
                user["address"]["zip"] == zip
                and user["name"]["first_name"].lower() == first_name.lower()
                and user["name"]["last_name"].lower() == last_name.lower()
            ):
                return user_id
        raise ValueError("User not found")

    def get_user_details(self, user_id: str) -> Record:
        """Get the profile of a user.

        It holds their name, email, default address, payment methods and order ids.

        Args:
            user_id: The id of the user.
        """
        return _find(self.users, user_id, "User")

    def get_order_details(self, order_id: str) -> Record:
        """Get the details of an order.

        They include its status, items, shipping address, tracking ids and payments.

        Args:
            order_id: The id of the order, which starts with '#'.
        """
        return _shown(self._order(order_id))

    def list_all_product_types(self) -> dict[str, str]:
        """List the product types that the shop sells. Each name comes with its product id."""
        return dict(sorted((p["name"], p["product_id"]) for p in self.products.values()))

    def get_product_details(self, product_id: str) -> Record:
        """Get the details of a product.

        They list every variant, with its item id, options, price and availability.

        Args:
            product_id: The id of the product. An item id will not work here.
        """
        return _find(self.products, product_id, "Product")

    def get_item_details(self, item_id: str) -> Record:
        """Get the details of an item.

        An item is one variant of a product, with its own options, price and availability.

        Args:
            item_id: The id of the item. A product id will not work here.
        """
        for product in self.products.values():
            variants: dict[str, Record] = product["variants"]
            if item_id in variants:
                return variants[item_id]
        raise ValueError("Item not found")

    def cancel_pending_order(self, order_id: str, reason: CancelReason) -> Record:
        """Cancel a pending order.

        Its status must be exactly 'pending'. A gift card is refunded at once, and any other
        payment method within 5 to 7 business days.

        Args:
            order_id: The id of the order, which starts with '#'.
            reason: Why the customer is cancelling.
        """
        order = self._order(order_id)
        if order["status"] != "pending":
            raise ValueError("Non-pending order cannot be cancelled")
        if reason not in get_args(CancelReason):
            raise ValueError("Invalid reason")
        # Every entry is refunded, even the refund left by a payment switch. tau2-bench does the
        # same, and tasks are scored by comparing final states with its own.
        for entry in list(order["payment_history"]):
            method = self._payment_method(order, entry["payment_method_id"])
            _transact(order, "refund", entry["amount"], method)
        order.update(status="cancelled", cancel_reason=reason)
        return _shown(order)

    def modify_pending_order_address(
        self,
        order_id: str,
        address1: str,
        address2: str,
        city: str,
        state: str,
        country: str,
        zip: str,
    ) -> Record:
        """Change the shipping address of a pending order.

        The customer's default address stays as it is.

        Args:
            order_id: The id of the order, which starts with '#'.
            address1: The house number and street.
            address2: The apartment, suite or unit, or an empty string if there is none.
            city: The city.
            state: The two-letter code of the state.
            country: The country, written 'USA' for the United States.
            zip: The zip code.
        """
        order = self._unshipped_order(order_id)
        order["address"] = _address(address1, address2, city, state, country, zip)
        return _shown(order)

    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Swap items in a pending order for new items, settling the difference with a payment
        method.

        This works once per order, and the order cannot be cancelled afterwards, so make every
        swap in one call.

        Args:
            order_id: The id of the order, which starts with '#'.
            item_ids: The ids of the items to take out. Repeat an id for each unit.
            new_item_ids: The ids of their replacements, in the same order. Each must be a
                different, available variant of the same product.
            payment_method_id: The id of the customer's payment method that pays or receives the
                difference. A gift card must have enough balance.
        """
        order = self._order(order_id)
        if order["status"] != "pending":
            raise ValueError("Non-pending order cannot be modified")
        if (absent := _first_absent(order, item_ids)) is not None:
            raise ValueError(f"{absent} not found")
        if len(item_ids) != len(new_item_ids):
            raise ValueError("The number of items to be exchanged should match")
        swaps = list(zip(item_ids, new_item_ids, strict=True))
        difference = 0.0
        for old_id, new_id in swaps:
            if old_id == new_id:
                raise ValueError("The new item id should be different from the old item id")
            difference += self._price_of_swap(order, old_id, new_id)
        method = self._payment_method(order, payment_method_id)
        if not _covers(method, difference):
            raise ValueError("Insufficient gift card balance to pay for the new item")

        # Two quirks of tau2-bench are kept, because its recorded results and gold states contain
        # them: the amount is not rounded, and every changed item takes the price and options of
        # the last new variant instead of its own.
        _transact(order, "payment" if difference > 0 else "refund", abs(difference), method)
        if swaps:
            last = self._replacement(order, *swaps[-1])
            for old_id, new_id in swaps:
                _line(order, old_id).update(
                    item_id=new_id, price=last["price"], options=dict(last["options"])
                )
        order["status"] = "pending (item modified)"
        return _shown(order)

    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> Record:
        """Switch a pending order to a different payment method.

        The new method is charged in full and the old one refunded. The order must have just one
        entry in its payment history, so switch before swapping any items.

        Args:
            order_id: The id of the order, which starts with '#'.
            payment_method_id: The id of the customer's payment method to charge instead. A gift
                card must have enough balance for the whole order.
        """
        order = self._unshipped_order(order_id)
        new_method = self._payment_method(order, payment_method_id)
        if [entry["transaction_type"] for entry in order["payment_history"]] != ["payment"]:
            raise ValueError("There should be exactly one payment for a pending order")
        (paid,) = order["payment_history"]
        if paid["payment_method_id"] == payment_method_id:
            raise ValueError("The new payment method should be different from the current one")
        if not _covers(new_method, paid["amount"]):
            raise ValueError("Insufficient gift card balance to pay for the order")
        old_method = self._payment_method(order, paid["payment_method_id"])
        _transact(order, "payment", paid["amount"], new_method)
        _transact(order, "refund", paid["amount"], old_method)
        return _shown(order)

    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Exchange items from a delivered order for new items, settling the difference with a
        payment method.

        An order allows one exchange or one return, so include every item in one call.

        Args:
            order_id: The id of the order, which starts with '#'.
            item_ids: The ids of the items to send back. Repeat an id for each unit.
            new_item_ids: The ids of their replacements, in the same order. Each must be an
                available variant of the same product.
            payment_method_id: The id of the customer's payment method that pays or receives the
                difference. A gift card must have enough balance.
        """
        order = self._order(order_id)
        if order["status"] != "delivered":
            raise ValueError("Non-delivered order cannot be exchanged")
        if (absent := _first_absent(order, item_ids)) is not None:
            raise ValueError(f"Number of {absent} not found.")
        if len(item_ids) != len(new_item_ids):
            raise ValueError("The number of items to be exchanged should match.")
        swaps = zip(item_ids, new_item_ids, strict=True)
        difference = round(sum(self._price_of_swap(order, old, new) for old, new in swaps), 2)
        if not _covers(self._payment_method(order, payment_method_id), difference):
            raise ValueError("Insufficient gift card balance to pay for the price difference")
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return _shown(order)

    def return_delivered_order_items(
        self, order_id: str, item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Return items from a delivered order, with the refund going to a payment method.

        An order allows one return or one exchange, so include every item in one call. The
        customer is emailed instructions for sending the items back.

        Args:
            order_id: The id of the order, which starts with '#'.
            item_ids: The ids of the items to send back. Repeat an id for each unit.
            payment_method_id: The id of the payment method to refund: either the one that paid
                for the order or one of the customer's gift cards.
        """
        order = self._order(order_id)
        if order["status"] != "delivered":
            raise ValueError("Non-delivered order cannot be returned")
        method = self._payment_method(order, payment_method_id)
        original_id = order["payment_history"][0]["payment_method_id"]
        if not _is_gift_card(method) and payment_method_id != original_id:
            raise ValueError("Payment method should be the original payment method")
        if _first_absent(order, item_ids) is not None:
            raise ValueError("Some item not found")
        order.update(
            status="return requested",
            return_items=sorted(item_ids),
            return_payment_method_id=payment_method_id,
        )
        return _shown(order)

    def modify_user_address(
        self,
        user_id: str,
        address1: str,
        address2: str,
        city: str,
        state: str,
        country: str,
        zip: str,
    ) -> Record:
        """Change the default address of a user. Orders already placed keep their own addresses.

        Args:
            user_id: The id of the user.
            address1: The house number and street.
            address2: The apartment, suite or unit, or an empty string if there is none.
            city: The city.
            state: The two-letter code of the state.
            country: The country, written 'USA' for the United States.
            zip: The zip code.
        """
        user = _find(self.users, user_id, "User")
        user["address"] = _address(address1, address2, city, state, country, zip)
        return user

    def calculate(self, expression: str) -> str:
        """Calculate an arithmetic expression. The result is rounded to two decimal places.

        Args:
            expression: Numbers combined with +, -, *, / and parentheses.
        """
        return str(round(evaluate(expression), 2))

    def transfer_to_human_agents(self, summary: str) -> str:
        """Transfer the conversation to a human agent.

        Do this only when the customer asks for a person, or needs something no other tool does.

        Args:
            summary: What the customer needs, for the person who takes over.
        """
        return "Transfer successful"

    def _order(self, order_id: str) -> Record:
        return _find(self.orders, order_id, "Order")

    def _unshipped_order(self, order_id: str) -> Record:
        """Return an order that is pending, whether or not its items have been modified."""
        order = self._order(order_id)
        if not order["status"].startswith("pending"):
            raise ValueError("Non-pending order cannot be modified")
        return order

    def _payment_method(self, order: Record, method_id: str) -> Record:
        owner = _find(self.users, order["user_id"], "User")
        return _find(owner["payment_methods"], method_id, "Payment method")

    def _replacement(self, order: Record, old_id: str, new_id: str) -> Record:
        """Return the variant `new_id`, if it is in stock and of the same product as `old_id`."""
        product = _find(self.products, _line(order, old_id)["product_id"], "Product")
        variant = _find(product["variants"], new_id, "Variant")
        if not variant["available"]:
            raise ValueError(f"New item {new_id} not found or available")
        return variant

    def _price_of_swap(self, order: Record, old_id: str, new_id: str) -> float:
        new, old = self._replacement(order, old_id, new_id), _line(order, old_id)
        return float(new["price"] - old["price"])


def _find(table: dict[str, Record], key: str, kind: str) -> Record:
    if key not in table:
        raise ValueError(f"{kind} not found")
    return table[key]


def _shown(order: Record) -> Record:
    """Return an order as tools show it, with the optional fields last and null where unset."""
    required = {key: value for key, value in order.items() if key not in _OPTIONAL_ORDER_FIELDS}
    return required | {key: order.get(key) for key in _OPTIONAL_ORDER_FIELDS}


def _line(order: Record, item_id: str) -> Record:
    lines: list[Record] = order["items"]
    return next(line for line in lines if line["item_id"] == item_id)


def _first_absent(order: Record, item_ids: list[str]) -> str | None:
    """Return the first id that is listed more often than the order holds it."""
    surplus = Counter(item_ids) - Counter(line["item_id"] for line in order["items"])
    return next(iter(surplus), None)


def _address(address1: str, address2: str, city: str, state: str, country: str, zip: str) -> Record:
    return {
        "address1": address1,
        "address2": address2,
        "city": city,
        "country": country,
        "state": state,
        "zip": zip,
    }


def _is_gift_card(method: Record) -> bool:
    return bool(method["source"] == "gift_card")


def _covers(method: Record, amount: float) -> bool:
    return not _is_gift_card(method) or method["balance"] >= amount


def _transact(
    order: Record, kind: Literal["payment", "refund"], amount: float, method: Record
) -> None:
    """Record a transaction on the order and, for a gift card, move its balance."""
    order["payment_history"].append(
        {"transaction_type": kind, "amount": amount, "payment_method_id": method["id"]}
    )
    if _is_gift_card(method):
        method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)
