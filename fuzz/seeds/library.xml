<?xml version="1.0"?>
<RTL_SPEC>
  <!-- Two functions that share a model. -->
  <FUNCTION name="root" module="root">
    <ATTRIBUTES><EXPECTED_LATENCY value="12"/></ATTRIBUTES>
    <C_MODEL><FILE name="models\maths.cl"/></C_MODEL>
  </FUNCTION>
  <function name="cube">
    <attributes><expected_latency value=" 3 "/></attributes>
    <c_model><file name="models/maths.cl"/></c_model>
  </function>
</RTL_SPEC>
