pytest_plugins = ["pytest_claims.fixtures.plugin"]
