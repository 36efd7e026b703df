<?xml version="1.0"?>
<board version="19.1" name="lab_card">
  <device device_model="1SG280HU2F50E2VG_dm.xml"/>
  <global_mem name="host" max_bandwidth="30000" allocation_type="host, shared">
    <interface width="512" maxburst="16" size="0x1000000000000"/>
  </global_mem>
  <global_mem name="QDR" max_bandwidth="4400"><interface width="64" maxburst="1" size="0x800000"/></global_mem>
  <global_mem name="DDR" max_bandwidth="38400" interleaved_bytes="4096" default="1">
    <interface width="512" maxburst="16" address="0x0" size="0x100000000"/>
    <interface width="512" maxburst="16" address="0x100000000" size="0x100000000"/>
  </global_mem>
</board>
