"""How good a model is: scores on held-out takes, and the report that shows them."""
