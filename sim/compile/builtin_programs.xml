<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/scsim/programs">
    <file>adagrad.s</file>
    <file>adagrad_momentum.s</file>
    <file>adam.s</file>
    <file>backward.s</file>
    <file>combine.s</file>
    <file>common.s</file>
    <file>dedup.s</file>
    <file>f2a.s</file>
    <file>forward.s</file>
    <file>ftrl.s</file>
    <file>gather.s</file>
    <file>initialize.s</file>
    <file>laprop.s</file>
    <file>merge.s</file>
    <file>reduce.s</file>
    <file>rowwise_adagrad.s</file>
    <file>sgd.s</file>
    <file>sum.s</file>
    <file>update.s</file>
  </gresource>
</gresources>
