"""The user's files as the record knows them: their versions, and who wrote each line."""
