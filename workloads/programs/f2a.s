; Frequency-aware Adagrad: n += 1;  f = min((t / n)^rho, cap);  A += g * g;
; w -= lr * (g * f / sqrt(A) + l1 * sign(w) + l2 * w). The calling convention is in update.s.
.reg steps, r2                                  ; max(t, 1)
.reg rate, r3
.reg rho, r12
.reg l1, r13
.reg l2, r14
.reg cap, r15

optimizer:
        vfadd   v3, v3, 1.0
        vmov    v6, steps
        vfmul   v5, v1, v1
        vfdiv   v6, v6, v3
        vfadd   v2, v2, v5
        bne     rho, 0.5, .any_power
        vfsqrt  v6, v6
.scale: vfsqrt  v5, v2
        vfmin   v6, v6, cap
        vfmul   v1, v1, v6
        vfdiv   v1, v1, v5
        beq     l1, 0, .l2
        vmov    v7, 0.0
        vflt    m2, v7, v0
        vflt    m3, v0, 0.0
        vfadd   v1, v1, l1, m2
        vfsub   v1, v1, l1, m3
.l2:    beq     l2, 0, .step
        vfmul   v7, v0, l2
        vfadd   v1, v1, v7
.step:  vfmul   v1, v1, rate
        vfsub   v0, v0, v1
        ret
.any_power:
        vfpow   v6, v6, rho
        jmp     .scale
