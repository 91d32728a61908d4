; Follow the regularised leader, with slots A and z. The calling convention is in update.s.
.reg rate, r2
.reg power, r3                                  ; -learning_rate_power
.reg lowest, r12                                ; -l1 and l1
.reg highest, r13
.reg beta, r14
.reg twice_l2, r15                              ; this and l1 are multiplied by the rate if z is

optimizer:
        vfmul   v5, v1, v1
        bne     power, 0.5, .any_power
        vfsqrt  v6, v2
        vfadd   v2, v2, v5
        vfsqrt  v5, v2                          ; r
.raised:
        vfsub   v6, v5, v6                      ; d
        vfadd   v5, v5, beta
.if MULTIPLY_LINEAR_BY_LEARNING_RATE
        vfmul   v1, v1, rate
.else
        vfdiv   v6, v6, rate
        vfdiv   v5, v5, rate
.endif
        vfadd   v5, v5, twice_l2
        vfadd   v3, v3, v1
        vfmul   v6, v6, v0
        vfsub   v3, v3, v6
        vfmax   v0, v3, lowest
        vfmin   v0, v0, highest
        vfsub   v0, v0, v3
        vfdiv   v0, v0, v5
        ret
.any_power:
        vfpow   v6, v2, power
        vfadd   v2, v2, v5
        vfpow   v5, v2, power
        jmp     .raised
