; m += (1 - b1) * (g - m);  v += (1 - b2) * (g * g - v);  w -= lr * m / (sqrt(v) + eps).
; The calling convention is in update.s.
.reg rate, r2                                   ; these two include the step's bias corrections
.reg epsilon, r3
.reg m_share, r12                               ; 1 - b1
.reg v_share, r13                               ; 1 - b2

optimizer:
        vfmul   v5, v1, v1
        vfsub   v1, v1, v2
        vfsub   v5, v5, v3
        vfmul   v1, v1, m_share
        vfmul   v5, v5, v_share
        vfadd   v2, v2, v1
        vfadd   v3, v3, v5
        vfsqrt  v5, v3
        vfmul   v1, v2, rate
        vfadd   v5, v5, epsilon
        vfdiv   v1, v1, v5
        vfsub   v0, v0, v1
        ret
