from cognee_iceberg.cli.main import main

if __name__ == "__main__":  # Cognee's database workers import this module again.
    main()
