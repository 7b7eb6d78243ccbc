"""The topic models, and the contract that they meet."""
