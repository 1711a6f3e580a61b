"""The only place where users' data and arguments are checked."""
