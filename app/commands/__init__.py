"""The subcommands. Each imports its heavy parts only when it runs."""
