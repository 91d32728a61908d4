<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/scsim/probe">
    <file>abs_sum.s</file>
    <file>gather.s</file>
    <file>waves.s</file>
  </gresource>
</gresources>
