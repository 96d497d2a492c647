"""Known distributions, and the Bayes and expected losses under them."""
