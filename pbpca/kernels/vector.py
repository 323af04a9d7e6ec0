"""Float32 log and exp made of arithmetic alone, so that the loops that call them vectorise."""

import numpy as np

from pbpca.kernels.jit import kernel

f32 = np.float32


@kernel
def log32(x: np.float32) -> np.float32:
    """ln x for positive x, to 1e-7: the exponent bits, plus the atanh series of the mantissa."""
    bits = f32(x).view(np.int32)
    exponent = np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23)
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    z = s * s
    return f32(np.int32(exponent)) * f32(0.69314718) + s * (
        f32(2) + z * (f32(0.66666667) + z * (f32(0.39997) + z * f32(0.2957)))
    )


@kernel
def exp32(x: np.float32) -> np.float32:
    """e^x to a few parts in 1e7, with x clipped to +-60."""
    x = min(max(x, f32(-60)), f32(60))
    k = np.floor(x * f32(1.44269504) + f32(0.5))
    r = x - k * f32(0.69314718)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * series)))
    return series * np.int32((np.int32(k) + np.int32(127)) << np.int32(23)).view(np.float32)
