; v = d * v + (1 - d) * (g * g + eps);  m = b1 * m + sqrt(1 - b1 * b1) * g / sqrt(v);  w -= lr * m.
; The calling convention is in update.s.
.reg decay, r2                                  ; d, which depends on the step
.reg rate, r3
.reg epsilon, r12
.reg beta1, r13
.reg g_share, r14                               ; sqrt(1 - b1 * b1)

optimizer:
        vmov    v6, 1.0
        vfmul   v5, v1, v1
        vfsub   v6, v6, decay
        vfadd   v5, v5, epsilon
        vfmul   v3, v3, decay
        vfmul   v5, v5, v6
        vfmul   v1, v1, g_share
        vfadd   v3, v3, v5
        vfsqrt  v5, v3
        vfmul   v2, v2, beta1
        vfdiv   v1, v1, v5
        vfadd   v2, v2, v1
        vfmul   v1, v2, rate
        vfsub   v0, v0, v1
        ret
