<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/scsim/programs">@FILES@</gresource>
</gresources>
