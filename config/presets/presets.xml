<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/scsim/presets">
    <file>common/gpu.yaml</file>
    <file>common/tpu.yaml</file>
    <file>v4.yaml</file>
    <file>v5p.yaml</file>
    <file>v6e.yaml</file>
    <file>7x.yaml</file>
    <file>8t.yaml</file>
    <file>h100.yaml</file>
    <file>b200.yaml</file>
    <file>rubin.yaml</file>
    <file>rtx4090.yaml</file>
    <file>hbm2.yaml</file>
  </gresource>
</gresources>
