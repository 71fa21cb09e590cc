format: jb-book
root: index
parts:
  - caption: Start here
    chapters:
      - file: paper
        title: The paper
  - caption: Replication
    chapters:
      - file: ledger
  - caption: "Replication: groves"
    chapters:
      - file: tree_and_forest
      - file: usual_tools
      - file: tradeoff
      - file: representative_trees
      - file: simulation
  - caption: "Replication: the grey box"
    chapters:
      - file: greybox_method
      - file: education
      - file: finance
      - file: medicine
      - file: coimbra
      - file: greybox_claims
  - caption: Our contribution
    chapters:
      - file: better_groves
      - file: how_an_outline_grows
      - file: rivals
      - file: rival_methods
      - file: taught_outline
      - file: confirmation
  - caption: Manual
    chapters:
      - file: tutorial_python
      - file: tutorial_files
      - file: rules
      - file: shipping
      - file: api
  - caption: Appendix
    chapters:
      - file: rerun
      - file: cite
      - file: references
