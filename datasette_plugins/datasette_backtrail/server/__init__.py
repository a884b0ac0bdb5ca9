"""The web application: Datasette inside our guard, the login, and NOT measured on every answer."""
