; w -= lr * g. The calling convention is in update.s.
.reg rate, r2

optimizer:
        vfmul   v1, v1, rate
        vfsub   v0, v0, v1
        ret
