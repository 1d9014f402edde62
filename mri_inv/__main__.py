from mri_inv.cli import main

main()
