name: axcheck-browser
channels:
  - conda-forge
dependencies:
  - firefox
  - geckodriver
  # Firefox's package leaves these to the system
  - gtk3
  - alsa-lib
  - dbus
  - xorg-libxtst
