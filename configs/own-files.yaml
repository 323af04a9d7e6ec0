# Stars whose data you already have. Paths are relative to this file. docs/settings.md lists every key.
settings:
  seed: 1

targets:
  - id: KIC 4448777
    numax: [220.0, 3.0]          # uHz; a value, or [value, sigma]
    teff: [4750, 250]            # K
    bp_rp: [1.34, 0.1]           # de-reddened
    radial: 226.8                # uHz; this is a radial mode, which settles the ridges
    lightcurve: data/KIC4448777.txt

  - id: TIC 141280255
    lightcurve: data/tess*141280255*_lc.fits  # a glob, so a new sector is picked up by the next run
    mask: [[115.2, 116.3]]       # uHz; left out of every fit

  - id: 16 Cyg A                 # any name will do
    archive_id: KIC 12069424     # keeps the star's own row out of its prior
    numax: 2190
    rv: [-27.3, 0.1]             # km/s; frequencies are reported in the star's frame
    spectrum: data/16CygA.pow
    units: {frequency: uHz, power: ppm^2/uHz}  # where the file does not say

  - id: mu Her
    feh: [0.28, 0.07]
    lightcurve: data/muHer.txt   # time, velocity, error
    units: {flux: m/s}
    exposure: 120                # s; uneven times do not tell it

  - id: KIC 1435467
    lightcurve: data/KIC1435467.txt
    identify:                    # any setting may be repeated on a target
      live_points: 400
    priors:
      mode_width: [5.0, 1.5]
    dipoles: false
