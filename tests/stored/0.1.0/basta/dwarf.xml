<frequencies kic="dwarf">
  <flags cov="0" ratios="0" cov010="0" cov02="0" cov01="0" cov10="0" cov012="0" cov102="0" />
  <mode id="mode1">
    <order value="14" />
    <degree value="0" />
    <frequency value="1292.56558870" error="0.16425294" unit="uHz" />
  </mode>
  <mode id="mode2">
    <order value="15" />
    <degree value="0" />
    <frequency value="1376.13289776" error="0.25953593" unit="uHz" />
  </mode>
  <mode id="mode3">
    <order value="16" />
    <degree value="0" />
    <frequency value="1460.23159748" error="0.15669825" unit="uHz" />
  </mode>
  <mode id="mode4">
    <order value="17" />
    <degree value="0" />
    <frequency value="1544.00351142" error="0.15661054" unit="uHz" />
  </mode>
  <mode id="mode5">
    <order value="18" />
    <degree value="0" />
    <frequency value="1627.86202461" error="0.24536102" unit="uHz" />
  </mode>
  <mode id="mode6">
    <order value="19" />
    <degree value="0" />
    <frequency value="1711.87863318" error="0.25802804" unit="uHz" />
  </mode>
  <mode id="mode7">
    <order value="20" />
    <degree value="0" />
    <frequency value="1796.39872233" error="0.16710269" unit="uHz" />
  </mode>
  <mode id="mode8">
    <order value="21" />
    <degree value="0" />
    <frequency value="1880.72729354" error="0.18930743" unit="uHz" />
  </mode>
  <mode id="mode9">
    <order value="22" />
    <degree value="0" />
    <frequency value="1964.61087607" error="0.23675991" unit="uHz" />
  </mode>
  <mode id="mode10">
    <order value="15" />
    <degree value="1" />
    <frequency value="1414.96736915" error="0.19298040" unit="uHz" />
  </mode>
  <mode id="mode11">
    <order value="16" />
    <degree value="1" />
    <frequency value="1498.70700055" error="0.11253533" unit="uHz" />
  </mode>
  <mode id="mode12">
    <order value="17" />
    <degree value="1" />
    <frequency value="1582.66739551" error="0.16228121" unit="uHz" />
  </mode>
  <mode id="mode13">
    <order value="18" />
    <degree value="1" />
    <frequency value="1666.80448084" error="0.15883377" unit="uHz" />
  </mode>
  <mode id="mode14">
    <order value="19" />
    <degree value="1" />
    <frequency value="1750.76853945" error="0.21228618" unit="uHz" />
  </mode>
  <mode id="mode15">
    <order value="20" />
    <degree value="1" />
    <frequency value="1835.09794285" error="0.20185838" unit="uHz" />
  </mode>
  <mode id="mode16">
    <order value="21" />
    <degree value="1" />
    <frequency value="1919.33636185" error="0.33511210" unit="uHz" />
  </mode>
  <mode id="mode17">
    <order value="22" />
    <degree value="1" />
    <frequency value="2003.80345703" error="0.40840970" unit="uHz" />
  </mode>
  <mode id="mode18">
    <order value="16" />
    <degree value="2" />
    <frequency value="1536.70966866" error="0.13070404" unit="uHz" />
  </mode>
  <mode id="mode19">
    <order value="17" />
    <degree value="2" />
    <frequency value="1620.64149528" error="0.26387846" unit="uHz" />
  </mode>
  <mode id="mode20">
    <order value="18" />
    <degree value="2" />
    <frequency value="1704.95821855" error="0.21563292" unit="uHz" />
  </mode>
  <mode id="mode21">
    <order value="19" />
    <degree value="2" />
    <frequency value="1789.08493826" error="0.32721442" unit="uHz" />
  </mode>
  <mode id="mode22">
    <order value="20" />
    <degree value="2" />
    <frequency value="1873.40020849" error="0.48570376" unit="uHz" />
  </mode>
  <mode id="mode23">
    <order value="21" />
    <degree value="2" />
    <frequency value="1958.46658475" error="0.56538855" unit="uHz" />
  </mode>
  <mode id="mode24">
    <order value="22" />
    <degree value="2" />
    <frequency value="2042.69087138" error="0.80037921" unit="uHz" />
  </mode>
</frequencies>
