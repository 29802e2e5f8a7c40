task: hayrick_video
class: !function utils.VideoTask
output_type: generate_until
test_split: test
num_fewshot: 0  # also makes the harness ignore --num_fewshot
metric_list: []  # the names depend on the set's tasks
generation_kwargs:
  until: []  # the default ends a reply at its first blank line
  do_sample: false
  temperature: 0
  max_new_tokens: 4096
