title: greygrove
author: The greygrove developers
copyright: "2026"
only_build_toc_files: true
bibtex_bibfiles: [references.bib]

execute:
  execute_notebooks: "off" # papermill has run them
  stderr_output: remove-warn

parse:
  myst_enable_extensions: [attrs_inline, colon_fence, dollarmath]

html:
  home_page_in_navbar: true
  # The build puts the version and commit before the full stop.
  extra_footer: >-
    <p class="edition">. <a href="cite.html#how-to-cite">How to cite</a>.
    <span class="pdfs">As PDF: <a href="paper.pdf">the paper</a>, <a href="greygrove.pdf">the book</a>.</span></p>

sphinx:
  recursive_update: true
  config:
    # Listed in full to leave out Jupyter Book's sphinx_thebe, whose script fails on every page.
    extensions:
      - greygrove.compendium.site
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments # unused, but Jupyter Book always passes its settings
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinxcontrib.katex # from the book's own files, so the maths needs no network
    katex_css_path: katex/katex.min.css
    html_math_renderer: katex
    html_context: { default_mode: auto }
    html_theme_options: { navbar_persistent: [] } # else there are two search bars
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_merge_streams: true
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    bibtex_cite_id: "cite-{key}"
    autodoc_typehints: none
    autodoc_member_order: bysource
    strip_signature_backslash: true # else rules_ loses its underscore
    napoleon_use_ivar: true
    napoleon_use_param: false
    nitpick_ignore_regex: [["py:(class|obj)", "(estimator|float|int|str|dict|ndarray|DataFrame|Series|None|self|Axes|ExplainedFile|LearnedFile|SimpleNamespace|collections.abc.Hashable|pathlib.Path)"]]
    numfig_secnum_depth: 0
    numfig_format: { figure: "Figure %s", table: "Table %s" }
