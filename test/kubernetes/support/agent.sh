# The least of an ACP agent, for an image that has only a shell: each prompt makes a file, and is answered with the folder.
while IFS= read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"method":"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"method":"session/new"'*) result='{"sessionId":"s"}' ;;
    *'"method":"session/prompt"'*)
      : >made.txt
      update='{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$PWD'"}}'
      echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":'"$update"'}}'
      result='{"stopReason":"end_turn"}'
      ;;
    *) result='{}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
