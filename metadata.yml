title: Backtrail
