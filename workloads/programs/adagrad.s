; A += g * g;  w -= lr * g / sqrt(A). The calling convention is in update.s.
.reg rate, r2

optimizer:
        vfmul   v5, v1, v1
        vfadd   v2, v2, v5
        vfrsqrt v5, v2
        vfmul   v1, v1, rate
        vfmul   v1, v1, v5
        vfsub   v0, v0, v1
        ret
