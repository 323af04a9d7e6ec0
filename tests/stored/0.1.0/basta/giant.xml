<frequencies kic="giant">
  <flags cov="0" ratios="0" cov010="0" cov02="0" cov01="0" cov10="0" cov012="0" cov102="0" />
  <mode id="mode1">
    <order value="8" />
    <degree value="0" />
    <frequency value="121.02248651" error="0.03269430" unit="uHz" />
  </mode>
  <mode id="mode2">
    <order value="9" />
    <degree value="0" />
    <frequency value="134.10892380" error="0.01890948" unit="uHz" />
  </mode>
  <mode id="mode3">
    <order value="10" />
    <degree value="0" />
    <frequency value="147.12657438" error="0.04283615" unit="uHz" />
  </mode>
  <mode id="mode4">
    <order value="11" />
    <degree value="0" />
    <frequency value="160.17852291" error="0.02692418" unit="uHz" />
  </mode>
  <mode id="mode5">
    <order value="12" />
    <degree value="0" />
    <frequency value="173.23172529" error="0.03597644" unit="uHz" />
  </mode>
  <mode id="mode6">
    <order value="-66" />
    <degree value="1" />
    <frequency value="155.67971730" error="0.02015461" unit="uHz" />
  </mode>
  <mode id="mode7">
    <order value="-61" />
    <degree value="1" />
    <frequency value="165.97571648" error="0.02069713" unit="uHz" />
  </mode>
  <mode id="mode8">
    <order value="7" />
    <degree value="2" />
    <frequency value="119.47170646" error="0.02869665" unit="uHz" />
  </mode>
  <mode id="mode9">
    <order value="8" />
    <degree value="2" />
    <frequency value="132.55375789" error="0.04815016" unit="uHz" />
  </mode>
  <mode id="mode10">
    <order value="9" />
    <degree value="2" />
    <frequency value="145.49957843" error="0.03293611" unit="uHz" />
  </mode>
  <mode id="mode11">
    <order value="10" />
    <degree value="2" />
    <frequency value="158.70161702" error="0.06388712" unit="uHz" />
  </mode>
  <mode id="mode12">
    <order value="11" />
    <degree value="2" />
    <frequency value="171.67782140" error="0.03763451" unit="uHz" />
  </mode>
</frequencies>
