; A += mean(g * g), one per row;  w -= lr * g / (sqrt(A) + eps). The calling convention is in update.s.
.reg rate, r2
.reg epsilon, r3

optimizer:
        vfadd   v2, v2, v4
        vfmul   v1, v1, rate
        vfsqrt  v5, v2
        vfadd   v5, v5, epsilon
        vfdiv   v1, v1, v5
        vfsub   v0, v0, v1
        ret
