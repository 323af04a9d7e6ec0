"""Each equation of the model, once, in plain NumPy. The kernels are tested against these."""
