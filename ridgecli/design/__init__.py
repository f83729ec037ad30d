"""Which columns a job uses, which terms they become, and their rows gathered for the arithmetic."""
