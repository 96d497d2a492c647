"""Model families, losses, the decision rule and validation."""
