<?xml version="1.0" encoding="utf-8"?>
<clpeak format_version="2" clpeak_version="2.0.18" os="Linux x64">
  <run backend="ROCm" platform="ROCm" device="AMD Instinct MI210" driver="6.2.41133">
    <category name="fp_compute">
      <test name="mfma_bf16" unit="tflops"><metric name="mfma_bf16">170.2500</metric></test>
      <test name="smfmac_bf16" unit="tflops">
        <metric name="smfmac_bf16" status="error" reason="no launch"/>
      </test>
    </category>
  </run>
</clpeak>
