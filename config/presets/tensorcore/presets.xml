<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/scsim/presets/tensorcore">
    <file>tpu.yaml</file>
    <file>v4.yaml</file>
    <file>v5p.yaml</file>
    <file>v6e.yaml</file>
    <file>7x.yaml</file>
    <file>8t.yaml</file>
    <file>h100.yaml</file>
    <file>b200.yaml</file>
    <file>rubin.yaml</file>
  </gresource>
</gresources>
