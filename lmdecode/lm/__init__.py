"""Language models: the contract, n-gram and neural models, and what can be done with any of them."""
