; A accumulates g * g;  z = g * (A + eps)^(-1/k);  m = mu * m + z;  w -= lr * m, or with Nesterov
; lr * (mu * m + z). The calling convention is in update.s.
.reg rate, r2
.reg momentum, r3
.reg a_share, r12                               ; 1 - b2; with 0, A is a plain sum
.reg epsilon, r13
.reg power, r14                                 ; -1/k
.reg nesterov, r15

optimizer:
        vfmul   v5, v1, v1
        vfmul   v3, v3, momentum
        beq     a_share, 0, .add
        vfsub   v5, v5, v2
        vfmul   v5, v5, a_share
.add:   vfadd   v2, v2, v5
        vfadd   v5, v2, epsilon
        bne     power, 0xbf000000, .any_power   ; the bits of -0.5
        vfrsqrt v5, v5
.scale: vfmul   v1, v1, v5
        vfadd   v3, v3, v1
        bne     nesterov, 0, .look_ahead
        vfmul   v5, v3, rate
        vfsub   v0, v0, v5
        ret
.any_power:
        vfpow   v5, v5, power
        jmp     .scale
.look_ahead:
        vfmul   v5, v3, momentum
        vfadd   v5, v5, v1
        vfmul   v5, v5, rate
        vfsub   v0, v0, v5
        ret
