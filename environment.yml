name: wgops
channels:
  - conda-forge
  - nodefaults
dependencies:
  - wgpu-native=27.0.4
  - webgpu-headers
  - libvulkan-loader
  - sleef=3.9
  - jansson
  - dlpack
  - libprotobuf=6.33
