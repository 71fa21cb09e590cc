name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pages: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Find the site's address, for the links in the PDFs
        if: github.event.repository.has_pages
        run: echo "GREYGROVE_SITE=$(gh api "repos/$GITHUB_REPOSITORY/pages" --jq '.html_url' | grep ^http)" >> "$GITHUB_ENV"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: .ci/run
        env:
          GREYGROVE_BROWSER: google-chrome
      - if: matrix.python == '3.11'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    # To publish, choose "GitHub Actions" as the source under Settings, Pages.
    if: github.event_name == 'push' && github.event.repository.has_pages
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
