import uuid
from datetime import datetime

PRIORITIES = ("low", "medium", "high")


class Tracker:
    """A small issue tracker. Changes require a logged-in user."""

    def __init__(self):
        self.users = {
            u: {"name": u.title(), "password": p}
            for u, p in [("alice", "tulip42"), ("bob", "otter77"), ("carol", "maple19")]
        }
        self.current_user = None
        self.issues = {}
        for i, title in enumerate(
            [
                "Login page times out",
                "CSV export drops header",
                "Add dark mode",
                "Typo in footer",
                "Search ignores accents",
                "Slow dashboard",
                "Broken avatar upload",
                "Duplicate emails",
                "Wrong timezone in reports",
                "Update install guide",
            ]
        ):
            issue = self._new(title, PRIORITIES[i % 3], list(self.users)[i % 3])
            issue.update(
                assignee=[None, "bob", "carol", "alice"][i % 4],
                status="closed" if i % 4 == 3 else "open",
            )

    def _new(self, title, priority, reporter):
        key = str(uuid.uuid4())
        self.issues[key] = {
            "id": key,
            "title": title,
            "priority": priority,
            "reporter": reporter,
            "assignee": None,
            "status": "open",
            "comments": [],
            "created_at": datetime.now(),
        }
        return self.issues[key]

    def _require_login(self):
        if self.current_user is None:
            raise PermissionError("login required")

    def _edit(self, issue_id, status="open", **changes):
        self._require_login()
        issue = self.get_issue(issue_id)
        if issue["status"] != status:
            raise ValueError(f"issue is {issue['status']}")
        issue.update(changes, updated_at=datetime.now())
        return issue

    def login(self, username: str, password: str) -> dict:
        """Start a session.

        :param username: Account name.
        :param password: Account password.
        :raises PermissionError: If the credentials are wrong.
        """
        if username not in self.users or self.users[username]["password"] != password:
            raise PermissionError("bad credentials")
        self.current_user = username
        return {"logged_in": username}

    def logout(self) -> None:
        """End the current session."""
        self._require_login()
        self.current_user = None

    def list_issues(
        self,
        status: str | None = None,
        assignee: str | None = None,
        text: str | None = None,
    ) -> list:
        """List issues.

        :param status: Only ``open`` or only ``closed`` issues.
        :param assignee: Only issues assigned to this username.
        :param text: Only issues whose title contains this.
        :returns: Issue summaries.
        """
        return [
            {k: i[k] for k in ("id", "title", "status")}
            for i in self.issues.values()
            if status in (None, i["status"])
            and assignee in (None, i["assignee"])
            and (text or "").lower() in i["title"].lower()
        ]

    def get_issue(self, issue_id: str) -> dict:
        """Fetch one issue with its comments.

        :param issue_id: UUID of the issue.
        """
        return self.issues[issue_id]

    def create_issue(self, title: str, priority: str = "medium") -> dict:
        """File a new issue.

        :param title: Short summary.
        :param priority: ``low``, ``medium`` or ``high``.
        """
        self._require_login()
        if not title.strip() or priority not in PRIORITIES:
            raise ValueError("a title and a valid priority are required")
        return self._new(title, priority, self.current_user)

    def assign(self, issue_id: str, username: str) -> dict:
        """Assign an open issue.

        :param issue_id: UUID of the issue.
        :param username: The new assignee.
        """
        if username not in self.users:
            raise ValueError("unknown user")
        return self._edit(issue_id, assignee=username)

    def comment(self, issue_id: str, body: str) -> dict:
        """Comment on an open issue.

        :param issue_id: UUID of the issue.
        :param body: Comment text.
        """
        if not body.strip():
            raise ValueError("empty comment")
        entry = {
            "id": str(uuid.uuid4()),
            "author": self.current_user,
            "body": body,
            "at": datetime.now(),
        }
        self._edit(issue_id)["comments"].append(entry)
        return entry

    def close_issue(self, issue_id: str, resolution: str = "fixed") -> dict:
        """Close an issue.

        :param issue_id: UUID of the issue.
        :param resolution: ``fixed``, ``duplicate`` or ``wontfix``.
        """
        if resolution not in ("fixed", "duplicate", "wontfix"):
            raise ValueError("unknown resolution")
        issue = self._edit(issue_id, resolution=resolution)
        issue["status"] = "closed"
        return issue

    def reopen_issue(self, issue_id: str) -> dict:
        """Reopen a closed issue.

        :param issue_id: UUID of the issue.
        """
        issue = self._edit(issue_id, "closed", resolution=None)
        issue["status"] = "open"
        return issue
