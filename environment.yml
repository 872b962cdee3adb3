# The versions are those of requirements.lock. .ci/relock writes both.
name: snakefit
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - chardet==7.8.0
      - clevercsv==0.8.5
      - jinja2==3.1.6
      - markupsafe==3.0.4
      - matplotlib==3.11.2
      - msgspec==0.23.0
      - noto-cjk-sans-jp-regular==0.0.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pillow==13.0.0
      - polars==2.2.0
      - pyarrow==27.0.0
      - pyreadstat==1.3.9
      - python-calamine==0.12.0
      - python-docx==1.2.0
      - pyyaml==6.0.5
      - scipy==1.17.1
      - snakemake[reports]==9.27.2
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
