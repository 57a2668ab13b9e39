<?xml version="1.0" encoding="utf-8" standalone="no"?>
<!--This file represents the results of running a test suite-->
<test-results name="/builds/nunit/PumpTests.dll" total="9" errors="0" failures="2" not-run="1" inconclusive="1" ignored="1" skipped="0" invalid="0" date="2027-01-04" time="18:11:06">
  <environment />
  <culture-info current-culture="" current-uiculture="" />
  <test-suite type="Assembly" name="/builds/nunit/PumpTests.dll" executed="True" result="Failure" success="False" time="0.165" asserts="0">
    <results>
      <test-suite type="Namespace" name="Acme" executed="True" result="Failure" success="False" time="0.149" asserts="0">
        <results>
          <test-suite type="Namespace" name="Tests" executed="True" result="Failure" success="False" time="0.148" asserts="0">
            <results>
              <test-suite type="TestFixture" name="PumpTests" executed="True" result="Failure" success="False" time="0.121" asserts="0">
                <results>
                  <test-suite type="ParameterizedTest" name="Doses" executed="True" result="Success" success="True" time="0.037" asserts="0">
                    <results>
                      <test-case name="Acme.Tests.PumpTests.Doses(0.5d,&quot;a.b(&quot;)" executed="True" result="Success" success="True" time="0.024" asserts="0" />
                      <test-case name="Acme.Tests.PumpTests.A large dose" executed="True" result="Success" success="True" time="0.000" asserts="0" />
                    </results>
                  </test-suite>
                  <test-case name="Acme.Tests.PumpTests.Drains" executed="False" result="Ignored">
                    <reason>
                      <message><![CDATA[No drain yet]]></message>
                    </reason>
                  </test-case>
                  <test-suite type="ParameterizedTest" name="Limits" executed="True" result="Failure" success="False" time="0.023" asserts="0">
                    <results>
                      <test-case name="Acme.Tests.PumpTests.Limits(1)" executed="True" result="Success" success="True" time="0.006" asserts="1" />
                      <test-case name="Acme.Tests.PumpTests.Limits(2)" executed="True" result="Failure" success="False" time="0.010" asserts="1">
                        <failure>
                          <message><![CDATA[  Expected: 1
  But was:  2
]]></message>
                          <stack-trace><![CDATA[at Acme.Tests.PumpTests.Limits (System.Int32 rate) [0x00000] in <ee27a09f3d00473d890a37eac2471969>:0
at (wrapper managed-to-native) System.Reflection.RuntimeMethodInfo.InternalInvoke(System.Reflection.RuntimeMethodInfo,object,object[],System.Exception&)
at System.Reflection.RuntimeMethodInfo.Invoke (System.Object obj, System.Reflection.BindingFlags invokeAttr, System.Reflection.Binder binder, System.Object[] parameters, System.Globalization.CultureInfo culture) [0x0007c] in <12b418a7818c4ca0893feeaaf67f1e7f>:0
]]></stack-trace>
                        </failure>
                      </test-case>
                    </results>
                  </test-suite>
                  <test-case name="Acme.Tests.PumpTests.Primes" executed="True" result="Inconclusive" success="False" time="0.001" asserts="0">
                    <reason>
                      <message><![CDATA[]]></message>
                    </reason>
                  </test-case>
                  <test-case name="Acme.Tests.PumpTests.Starts" executed="True" result="Success" success="True" time="0.000" asserts="0" />
                  <test-case name="Acme.Tests.PumpTests.Stops" executed="True" result="Failure" success="False" time="0.000" asserts="0">
                    <failure>
                      <message><![CDATA[]]></message>
                      <stack-trace><![CDATA[at Acme.Tests.PumpTests.Stops () [0x00000] in <ee27a09f3d00473d890a37eac2471969>:0
at (wrapper managed-to-native) System.Reflection.RuntimeMethodInfo.InternalInvoke(System.Reflection.RuntimeMethodInfo,object,object[],System.Exception&)
at System.Reflection.RuntimeMethodInfo.Invoke (System.Object obj, System.Reflection.BindingFlags invokeAttr, System.Reflection.Binder binder, System.Object[] parameters, System.Globalization.CultureInfo culture) [0x0007c] in <12b418a7818c4ca0893feeaaf67f1e7f>:0
]]></stack-trace>
                    </failure>
                  </test-case>
                </results>
              </test-suite>
              <test-suite type="ParameterizedFixture" name="ValveTests" executed="True" result="Success" success="True" time="0.005" asserts="0">
                <results>
                  <test-suite type="TestFixture" name="ValveTests(&quot;left&quot;)" executed="True" result="Success" success="True" time="0.003" asserts="0">
                    <results>
                      <test-case name="Acme.Tests.ValveTests(&quot;left&quot;).Stops" executed="True" result="Success" success="True" time="0.000" asserts="0" />
                    </results>
                  </test-suite>
                  <test-suite type="TestFixture" name="ValveTests(&quot;right&quot;)" executed="True" result="Success" success="True" time="0.001" asserts="0">
                    <results>
                      <test-case name="Acme.Tests.ValveTests(&quot;right&quot;).Stops" executed="True" result="Success" success="True" time="0.000" asserts="0" />
                    </results>
                  </test-suite>
                </results>
              </test-suite>
            </results>
          </test-suite>
        </results>
      </test-suite>
    </results>
  </test-suite>
</test-results>