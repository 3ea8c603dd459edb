"""The numbers of CKKS: parameters, encoding, randomness and approximation, with no polys."""
