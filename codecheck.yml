%YAML 1.1
---
# Written by `make codecheck.yml`. A checker adds codechecker and report.
version: https://codecheck.org.uk/spec/config/1.0/
manifest:
- file: _build/html/_downloads/tab-tree-and-forest.csv
  comment: 'Talk: Slides “Two Models” and “Interpretation Forest Model”. Test R² and rules of a tree and a forest. Made by: greygrove build tree_and_forest'
- file: _build/html/_downloads/fig-boston-tree.svg
  comment: 'Talk: Slide “Interpretation Tree Model”. The tree. Made by: greygrove build tree_and_forest'
- file: _build/html/_downloads/fig-importance.svg
  comment: 'Talk: Slide “Variable Importance”. Permutation importance. Made by: greygrove build usual_tools'
- file: _build/html/_downloads/fig-dependence.svg
  comment: 'Talk: Slide “Partial dependence”. Partial dependence. Made by: greygrove build usual_tools'
- file: _build/html/_downloads/tab-representative-upsilon.csv
  comment: 'Talk: Slides “Explainability of MRTs”, upsilon. Upsilon of representative trees. Made by: greygrove build representative_trees'
- file: _build/html/_downloads/tab-representative-rules.csv
  comment: 'Talk: Slides “Explainability of MRTs”, rules. Rules of representative trees. Made by: greygrove build representative_trees'
- file: _build/html/_downloads/tab-talk-rules.csv
  comment: 'Talk: Slide “Rules to Explain the Random Forest”. The table of eight rules. Made by: greygrove build tradeoff'
- file: _build/html/_downloads/fig-surfaces.svg
  comment: 'Talk: Slides “Illustration” to “Explanation with 65 Rules”. Groves of a surface. Made by: greygrove build usual_tools'
- file: _build/html/_downloads/fig-tradeoff.svg
  comment: 'Talk: Slide “Trade-off for Boston Housing Data”. Rules against upsilon. Made by: greygrove build tradeoff'
- file: _build/html/_downloads/fig-simulation.svg
  comment: 'Talk: Slides “Results”. Upsilon by learner, on our choice of tasks. Made by: greygrove build simulation'
- file: _build/html/_downloads/fig-greybox.svg
  comment: 'Paper: Figures 1 and 2. The method. Made by: greygrove build greybox_method'
- file: _build/html/_downloads/tab-paper-data.csv
  comment: 'Paper: Table 1. The data sets. Made by: greygrove build greybox_method'
- file: _build/html/_downloads/tab-paper-models.csv
  comment: 'Paper: Table 2. The eleven models. Made by: greygrove build greybox_method'
- file: _build/html/_downloads/fig-students-a-white.svg
  comment: 'Paper: Figure 3. Grey against white on Students A, a stand-in. Made by: greygrove build education'
- file: _build/html/_downloads/fig-students-ab-white.svg
  comment: 'Paper: Figure 4. Grey against white on Students AB, a stand-in. Made by: greygrove build education'
- file: _build/html/_downloads/fig-australian-white.svg
  comment: 'Paper: Figure 5. Grey against white on Australian. Made by: greygrove build finance'
- file: _build/html/_downloads/fig-bank-white.svg
  comment: 'Paper: Figure 6. Grey against white on Bank. Made by: greygrove build finance'
- file: _build/html/_downloads/fig-coimbra-white.svg
  comment: 'Paper: Figure 7. Grey against white on Coimbra. Made by: greygrove build medicine'
- file: _build/html/_downloads/fig-wisconsin-white.svg
  comment: 'Paper: Figure 8. Grey against white on Wisconsin. Made by: greygrove build medicine'
- file: _build/html/_downloads/fig-students-a-black.svg
  comment: 'Paper: Figure 9. Grey against black on Students A, a stand-in. Made by: greygrove build education'
- file: _build/html/_downloads/fig-students-ab-black.svg
  comment: 'Paper: Figure 10. Grey against black on Students AB, a stand-in. Made by: greygrove build education'
- file: _build/html/_downloads/fig-australian-black.svg
  comment: 'Paper: Figure 11. Grey against black on Australian. Made by: greygrove build finance'
- file: _build/html/_downloads/fig-bank-black.svg
  comment: 'Paper: Figure 12. Grey against black on Bank. Made by: greygrove build finance'
- file: _build/html/_downloads/fig-coimbra-black.svg
  comment: 'Paper: Figure 13. Grey against black on Coimbra. Made by: greygrove build medicine'
- file: _build/html/_downloads/fig-wisconsin-black.svg
  comment: 'Paper: Figure 14. Grey against black on Wisconsin. Made by: greygrove build medicine'
- file: _build/html/_downloads/tab-coimbra-people.csv
  comment: 'Paper: Table 3. Two people. Made by: greygrove build coimbra'
- file: _build/html/_downloads/fig-coimbra-tree.svg
  comment: 'Paper: Figure 15. An SMO-RT tree. Made by: greygrove build coimbra'
paper:
  title: 'greygrove: how much of a black box can a person read?'
  authors:
  - name: The greygrove developers
